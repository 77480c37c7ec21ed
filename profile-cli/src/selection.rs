//! The inputs of a command, and the part of them that it is asked about.

use clap::ValueHint;
use profiled_format::{Label, Profile, SAMPLES_TAKEN, Samples, text};

use crate::error::Error;
use crate::input::Input;
use crate::{merge, sum};

#[derive(clap::Args)]
pub struct Selection {
    /// Profiles of one kind, which are summed
    #[arg(required = true, value_name = "INPUT", value_hint = ValueHint::FilePath)]
    pub inputs: Vec<Input>,
    /// The sample type, such as `inuse_space` [default: the one that the profile opens on]
    #[arg(short, long, value_name = "TYPE")]
    sample: Option<String>,
    /// Keep only samples with this label, such as `thread=main`; may be repeated
    #[arg(short, long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    label: Vec<(String, String)>,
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
        for (key, value) in &self.label {
            keep_labeled(&mut profile, key, value)
                .map_err(|cause| Error::new(&self.inputs[0], cause))?;
        }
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

fn keep_labeled(profile: &mut Profile, key: &str, value: &str) -> Result<(), String> {
    let is_wanted = |label: &Label| &*label.key == key && text::label_value(label) == value;
    let wanted: Vec<bool> = profile
        .label_sets
        .iter()
        .map(|set| set.iter().any(is_wanted))
        .collect();
    if !wanted.contains(&true) {
        let labels = || profile.label_sets.iter().flatten();
        let example = labels()
            .find(|label| &*label.key == key)
            .or_else(|| labels().next());
        return Err(match example {
            Some(label) => format!(
                "no sample has the label {key}={value}; one has {}={}",
                label.key,
                text::label_value(label)
            ),
            None => "its samples have no labels".into(),
        });
    }
    let mut kept = Samples::default();
    profile
        .samples
        .iter()
        .filter(|sample| wanted[sample.labels as usize])
        .for_each(|sample| kept.push(sample));
    profile.samples = kept;
    profile
        .comments
        .retain(|comment| !comment.starts_with(SAMPLES_TAKEN));
    profile.comments.push(format!("only {key}={value}"));
    Ok(())
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text
        .split_once('=')
        .ok_or("expected a label such as thread=main")?;
    Ok((key.trim().into(), value.trim().into()))
}
