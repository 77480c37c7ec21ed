#[prof::profiled(crate = prof, cpu, mem)]
pub fn main() {
    prof::profile!();
    prof::profile!(String::from("cpu"));
    prof::mark!();
    prof::label!("key", "value");
}

#[prof::profiled(crate = ::prof)]
pub mod inherits {
    #[profiled(name = "renamed", max_allocs = 0)]
    pub async fn own_attribute() {}

    #[profiled(skip)]
    pub mod skipped {}

    pub mod imports {
        use prof::profiled;

        #[profiled(skip)]
        pub fn skipped() {}
    }
}
