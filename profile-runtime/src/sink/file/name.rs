//! Turns an output's target, or the lack of one, into the template of its file.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, io, process};

use profiled_spec::{Kind, Output, Plan};

use super::template::{Stamp, Template};

/// Where an output goes.
pub(super) struct Name {
    pub template: Template,
    /// Whether we chose the file's name.
    pub is_default: bool,
}

/// Whether `output` goes to a file, and not only to the summary, the report or a server.
pub(crate) fn has_file(plan: &Plan, output: &Output) -> bool {
    plan.files
        && match &output.kind.info().file {
            None => false,
            Some(file) if file.needs_target => output.target.is_some(),
            Some(_) => !output.implied || output.kind == Kind::Mem && plan.mem_limit.is_some(),
        }
}

/// Relative paths are fixed now, so that a later change of directory moves nothing.
/// `owner` is the path of the function that owns the recording.
pub(super) fn of(plan: &Plan, output: &Output, owner: Option<&str>) -> io::Result<Name> {
    let target = output.target.as_deref().unwrap_or_default();
    let template = |pattern: &Path| -> io::Result<Template> {
        let base = if pattern.is_absolute() {
            PathBuf::new()
        } else {
            env::current_dir()?
        };
        Ok(Template::new(&base, &pattern.to_string_lossy(), &constant))
    };
    let mut pattern = plan.dir.clone().unwrap_or_default().join(target);
    let is_default = target.is_empty()
        || target.ends_with(std::path::is_separator)
        || template(&pattern)?.expand(Stamp::default()).is_dir();
    if is_default {
        pattern.push(default_name(output.kind, plan.prefix.as_deref(), owner));
    }
    Ok(Name {
        template: template(&pattern)?,
        is_default,
    })
}

fn default_name(kind: Kind, prefix: Option<&str>, owner: Option<&str>) -> String {
    let file = kind.info().file.as_ref();
    let (tail, short) = file.map_or(("", ""), |it| (it.suffix, it.short_suffix));
    match prefix {
        Some(prefix) => format!("{prefix}.{{pid}}.{short}"),
        None => format!(
            "{{exe}}{}_profile{tail}",
            owner_part(owner.unwrap_or_default(), exe_name())
        ),
    }
}

/// `app::parser::load` as `_parser_load`, in an executable called `app`.
fn owner_part(path: &str, exe: &str) -> String {
    /// Leaves room for the rest in a file name of 255 bytes.
    const MAX_BYTES: usize = 120;
    let words = path.split(|c: char| !c.is_alphanumeric() && c != '_');
    let mut words: Vec<_> = words.filter(|it| !it.is_empty()).collect();
    if words.first() == Some(&&*exe.replace('-', "_")) {
        words.remove(0);
    }
    while words.iter().map(|word| word.len() + 1).sum::<usize>() > MAX_BYTES {
        words.remove(0);
    }
    words.iter().flat_map(|word| ["_", word]).collect()
}

fn constant(placeholder: &str) -> String {
    match placeholder {
        "exe" => exe_name().into(),
        "pid" => process::id().to_string(),
        "host" => crate::sys::os::host_name().map_or("localhost".into(), |it| it.replace('/', "_")),
        other => format!("{{{other}}}"),
    }
}

/// `path` as the user would type it: relative, if it is below the current directory.
pub(crate) fn shown(path: &Path) -> String {
    let here = env::current_dir().ok().filter(|it| it.parent().is_some());
    let relative = here.and_then(|here| path.strip_prefix(here).ok());
    relative.unwrap_or(path).display().to_string()
}

/// The executable's file name, without the hash that cargo gives a test or a benchmark.
pub(crate) fn exe_name() -> &'static str {
    static NAME: OnceLock<String> = OnceLock::new();
    NAME.get_or_init(|| {
        let path = env::current_exe()
            .ok()
            .or_else(|| env::args_os().next().map(PathBuf::from));
        let name = path
            .as_deref()
            .and_then(Path::file_name)
            .unwrap_or("program".as_ref());
        let name = name.to_string_lossy();
        let name = name.trim_end_matches(" (deleted)");
        without_hash(name.strip_suffix(env::consts::EXE_SUFFIX).unwrap_or(name)).into()
    })
}

fn without_hash(name: &str) -> &str {
    match name.rsplit_once('-') {
        Some((name, hash)) if hash.len() == 16 && hash.bytes().all(|it| it.is_ascii_hexdigit()) => {
            name
        }
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_owner_becomes_part_of_a_file_name() {
        assert_eq!(owner_part("my_app::parser::load", "my-app"), "_parser_load");
        assert_eq!(
            owner_part("<dep::Db<T> as dep::Store>::get", "app"),
            "_dep_Db_T_as_dep_Store_get"
        );
        assert_eq!(owner_part("", "app"), "");
        let long = owner_part(&format!("{}last", "module::".repeat(100)), "app");
        assert!(
            long.len() <= 120 && long.ends_with("_module_last"),
            "{long}"
        );
    }

    #[test]
    fn only_cargos_hash_is_left_off() {
        assert_eq!(without_hash("api-0123456789abcdef"), "api");
        assert_eq!(without_hash("my-feed"), "my-feed");
    }
}
