//! The inputs of a command, and the part of them that it is asked about.

use std::slice;

use clap::ValueHint;
use profiled_format::Profile;

use crate::error::Error;
use crate::filter::Filter;
use crate::input::Input;
use crate::reshape::{LabelFrame, Reshape};
use crate::{merge, sum};

#[derive(clap::Args)]
pub struct Selection {
    /// Profiles of one kind, which are summed
    #[arg(required = true, value_name = "INPUT", value_hint = ValueHint::FilePath)]
    pub inputs: Vec<Input>,
    /// The sample type, such as `inuse_space` [default: the one that the profile opens on]
    #[arg(short, long, value_name = "TYPE")]
    sample: Option<String>,
    #[command(flatten)]
    filter: Filter,
    /// Also sum `lock` with `block`, and `heap` with `allocs` of one process
    #[arg(long)]
    mix: bool,
}

impl Selection {
    /// The sum of the inputs, filtered, and set to open on the chosen sample type.
    pub fn read(&self, max_size: Option<u64>) -> Result<Profile, Error> {
        let mut profile = match &self.inputs[..] {
            [only] => only.read(max_size)?,
            several => merge::read(several, self.mix, max_size)?,
        };
        if let Some(name) = &self.sample {
            let index = sample_type(&profile, name, &self.inputs[0])?;
            profile.default_sample_type = Some(profile.sample_types[index].name.clone());
        }
        let filtered = self.filter.apply(slice::from_mut(&mut profile));
        filtered.map_err(|cause| Error::new(&self.inputs[0], cause))?;
        Ok(profile)
    }

    /// The same, with its stacks rewritten.
    pub fn read_reshaped(
        &self,
        reshape: &Reshape,
        label_frame: LabelFrame,
        max_size: Option<u64>,
    ) -> Result<Profile, Error> {
        let mut profile = self.read(max_size)?;
        let reshaped = reshape.apply(slice::from_mut(&mut profile), label_frame);
        reshaped.map_err(|cause| Error::new(&self.inputs[0], cause))?;
        Ok(profile)
    }
}

/// The index of the sample type called `name`.
pub fn sample_type(profile: &Profile, name: &str, input: &Input) -> Result<usize, Error> {
    profile.sample_type(name.trim()).ok_or_else(|| {
        let known = sum::type_names(&profile.sample_types);
        Error::new(
            input,
            format!("it has no sample type `{name}`, only {known}"),
        )
    })
}
