//! The meaning: the items of one recording become its plan.

use crate::item::Item;
use crate::{Error, Kind, Output, Plan, combination, names, nearest, option, target};

/// The plan of one recording, unless its mistakes, which go to `errors`, leave nothing to run.
///
/// With `add_time` the plan holds [`Kind::Time`] whether or not the items name it.
pub(crate) fn recording(items: &[Item], add_time: bool, errors: &mut Vec<Error>) -> Option<Plan> {
    let earlier_errors = errors.len();
    let mut plan = Plan::default();
    let mut names_kinds = false;
    for (at, item) in items.iter().enumerate() {
        names_kinds |= option::find(&item.name).is_none();
        if let Err(error) = apply(item, &items[..at], items, &mut plan) {
            errors.push(error);
        }
    }
    let misspelt = errors.len() > earlier_errors;
    if disabled(&errors[earlier_errors..]) || (names_kinds && plan.outputs.is_empty()) {
        return None;
    }

    let has_content = plan
        .outputs
        .iter()
        .any(|it| !matches!(it.kind, Kind::Report | Kind::Push));
    let pushes_nothing = plan.has(Kind::Push) && !plan.has_any(Kind::PROFILES);
    if !names_kinds {
        plan.outputs = vec![Output::new(Kind::Cpu), Output::new(Kind::Mem)];
    } else if misspelt && !has_content {
        return None;
    } else if !misspelt && (!has_content || pushes_nothing) {
        imply(Kind::Cpu, &mut plan);
        imply(Kind::Mem, &mut plan);
    }
    if plan.mem_limit.is_some() {
        imply(Kind::Mem, &mut plan);
    }
    if add_time {
        imply(Kind::Time, &mut plan);
    }

    combination::check(items, &plan, errors);
    (!disabled(&errors[earlier_errors..])).then_some(plan)
}

fn disabled(errors: &[Error]) -> bool {
    errors.iter().any(|error| error.disables)
}

fn imply(kind: Kind, plan: &mut Plan) {
    if !plan.has(kind) {
        plan.outputs.push(Output {
            implied: true,
            ..Output::new(kind)
        });
    }
}

fn apply(item: &Item, before: &[Item], items: &[Item], plan: &mut Plan) -> Result<(), Error> {
    let result = if let Some(flaw) = item.flaw {
        Err(flaw.into())
    } else if let Some(kind) = Kind::from_name(&item.name) {
        add_output(kind, item.value.as_deref(), item.name == "heap", plan)
    } else if item.name == "all" {
        add_all(item, items, plan)
    } else if let Some(option) = option::find(&item.name) {
        set_option(option, item, before, plan)
    } else {
        return Err(unknown(item));
    };
    result.map_err(|cause| Error::disabling(item.offset, &format!("{}: {cause}", item.shown())))
}

fn add_output(kind: Kind, target: Option<&str>, live: bool, plan: &mut Plan) -> Result<(), String> {
    let target = target::check(kind, target)?;
    for other in &mut plan.outputs {
        if other.kind == kind && other.target == target {
            other.live |= live;
            return Ok(());
        }
        if other.kind == kind && !kind.takes_path() {
            return Err(format!(
                "a recording has one `{kind}`; start another with `;`"
            ));
        }
        if other.target == target && target.as_deref().is_some_and(is_surely_a_file) {
            return Err(format!(
                "`{}` already writes that file; give each kind its own",
                other.kind
            ));
        }
    }
    plan.outputs.push(Output {
        target,
        live,
        ..Output::new(kind)
    });
    Ok(())
}

/// Kinds may share a directory or `/dev/null`, and only a known extension rules those out.
fn is_surely_a_file(path: &str) -> bool {
    let known = [
        "pprof", "prof", "gz", "svg", "html", "folded", "txt", "json", "trace",
    ];
    known.contains(&target::extension(path).as_str())
}

/// Adds the kinds of `all` that have no item of their own, so that `all,trace:t.json` is one trace.
fn add_all(item: &Item, items: &[Item], plan: &mut Plan) -> Result<(), String> {
    let directory = match item.value.as_deref() {
        None | Some("") => None,
        Some(path) if is_surely_a_file(path) => {
            return Err("`all` writes several files; give it a directory".into());
        }
        Some(path) => Some(format!("{}/", path.trim_end_matches('/'))),
    };
    for &kind in Kind::ALL.iter().filter(|it| it.info().in_all) {
        if !items
            .iter()
            .any(|it| Kind::from_name(&it.name) == Some(kind))
        {
            add_output(kind, directory.as_deref(), false, plan)?;
        }
    }
    Ok(())
}

fn set_option(
    option: &option::Row,
    item: &Item,
    before: &[Item],
    plan: &mut Plan,
) -> Result<(), String> {
    let Some(first) = before.iter().find(|it| it.name == item.name) else {
        return option.apply(&item.name, item.value.as_deref(), plan);
    };
    let (mut one, mut other) = (Plan::default(), Plan::default());
    option.apply(&item.name, item.value.as_deref(), &mut one)?;
    if option
        .apply(&first.name, first.value.as_deref(), &mut other)
        .is_ok()
        && one != other
    {
        return Err(format!(
            "it contradicts {}; keep one of them",
            first.shown()
        ));
    }
    Ok(())
}

fn unknown(item: &Item) -> Error {
    let word = item.name.split('.').next().unwrap_or_default();
    let guess = nearest(word, &names());
    let advice = match guess {
        _ if option::switch(&item.name).is_some() => "it must be the whole spec".into(),
        _ if item.name.contains(char::is_whitespace) => "separate items with commas".into(),
        _ if ["html", "svg", "flame", "flamegraph"].contains(&word) => {
            "for flame graphs write `report`, or a target such as `cpu:out.svg`".into()
        }
        Some(name) => format!("did you mean `{name}`?"),
        None if item.assigned => "the options are the methods of `profiled::Config`".into(),
        None => {
            let kinds = Vec::from_iter(Kind::ALL.iter().map(|it| it.name())).join(", ");
            format!(
                "the kinds are {} and all",
                kinds.replace("mem,", "mem, heap,")
            )
        }
    };
    let name = Item::new(&item.name, None).shown();
    // Running without an option that was meant to limit the recording could cost the program dear.
    let is_option = guess.map_or(item.assigned, |name| option::find(name).is_some());
    if item.value.is_some() && is_option {
        Error::disabling(item.offset, &format!("unknown option {name}; {advice}"))
    } else {
        Error::skipping(
            item.offset,
            &format!("unknown kind or option {name}; {advice}"),
        )
    }
}
