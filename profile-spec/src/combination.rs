//! Items that are each valid, but contradict one another or have nothing to act on.

use crate::item::Item;
use crate::{Error, Kind, Plan, Scope, option};

pub(crate) fn check(items: &[Item], plan: &Plan, errors: &mut Vec<Error>) {
    for item in items {
        if let Some(cause) = contradiction(item, plan) {
            errors.push(Error::disabling(
                item.offset,
                &format!("{}: {cause}", item.shown()),
            ));
        } else if let Some(missing) = missing(item, plan) {
            let message = format!(
                "{} has no effect without {missing}; add that, or remove it",
                item.shown()
            );
            errors.push(Error::skipping(item.offset, &message));
        }
    }
}

fn contradiction(item: &Item, plan: &Plan) -> Option<&'static str> {
    let kind = Kind::from_name(&item.name);
    let names_a_path =
        item.value.is_some() && item.names_kinds() && kind.is_none_or(Kind::takes_path);
    let needs_files = names_a_path || matches!(&*item.name, "report" | "mem_limit");
    Some(match &*item.name {
        _ if needs_files && !plan.files => {
            "it needs a file, and `files=off` writes none; remove one of them"
        }
        "duration" if plan.every.is_some() && plan.duration > plan.every => {
            "it is longer than the period; shorten it, or lengthen `every`"
        }
        "scope" if plan.scope == Scope::Thread && plan.has(Kind::Web) => {
            "`web` serves the whole process; give it a recording of its own with `;`"
        }
        "auth_file"
            if plan.outputs.iter().any(|it| {
                it.kind == Kind::Push && it.target.as_ref().is_some_and(|url| url.contains('@'))
            }) =>
        {
            "the URL of `push` has credentials too; remove one of them"
        }
        _ => return None,
    })
}

/// What the recording lacks for `item` to mean anything.
fn missing(item: &Item, plan: &Plan) -> Option<String> {
    let pushes_nothing = item.name == "push" && !plan.has_any(Kind::PROFILES);
    let kinds = if pushes_nothing {
        Kind::PROFILES.into()
    } else {
        option::find(&item.name)?.acts_on()
    };
    if !kinds.is_empty() && !plan.has_any(&kinds) {
        return Some(one_of(&kinds));
    }
    let lack = match &*item.name {
        "keep" if plan.every.is_none() => "`every`",
        "on_limit" if plan.mem_limit.is_none() => "`mem_limit`",
        "dir" | "prefix" | "keep" | "signal" if !plan.files => "`files=on`",
        "checkpoint" if !plan.files && plan.checkpoint.is_some() => "`files=on`",
        "every" | "duration" | "delay"
            if plan
                .outputs
                .iter()
                .all(|it| it.kind == Kind::Web || (it.implied && it.kind == Kind::Time)) =>
        {
            "a kind besides `web`"
        }
        _ => return None,
    };
    Some(lack.into())
}

fn one_of(kinds: &[Kind]) -> String {
    let mut list = String::new();
    for (at, kind) in kinds.iter().enumerate() {
        let joint = match at {
            0 => "",
            _ if at + 1 == kinds.len() => " or ",
            _ => ", ",
        };
        list += &format!("{joint}`{kind}`");
    }
    list
}
