//! Any bytes are refused, or give a profile that every writer takes and that reads back the same.

#![no_main]

#[path = "../../profile-cli/src/input/decode/mod.rs"]
#[allow(dead_code)]
mod decode;

use std::io::{self, Cursor};

use profiled_format::{Profile, folded, html, pprof, svg, text, top};

fn read(bytes: Vec<u8>) -> io::Result<Profile> {
    decode::profile(Box::new(Cursor::new(bytes)), Some(1 << 16))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(profile) = read(bytes.into()) else {
        return;
    };
    let again = read(pprof::encode(&profile)).unwrap();
    for (index, kind) in profile.sample_types.iter().enumerate().take(3) {
        assert_eq!(again.total(index), profile.total(index));
        top::functions(&profile, index).table(&kind.unit, 20);
        top::sites(&profile, index);
        folded::write(&profile, index);
        svg::write(&profile, index, "");
    }
    text::write(&profile);
    html::write(&html::Report {
        profiles: &[("cpu", &profile)],
        ..html::Report::default()
    });
});
