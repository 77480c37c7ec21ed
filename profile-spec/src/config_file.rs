//! [`Config`] in a config file: a spec string, a table, or a list of either.
//!
//! A table becomes the items that a spec would have, so it has the same names and the same checks.

use std::fmt;

use serde_core::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_core::{Serialize, Serializer};

use crate::item::{self, Item};
use crate::{Config, option};

/// Writes the spec, with credentials hidden.
impl Serialize for Config {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let config = config(Value::deserialize(deserializer)?).map_err(de::Error::custom)?;
        config.plans().map_err(de::Error::custom)?;
        Ok(config)
    }
}

fn config(value: Value) -> Result<Config, String> {
    match value {
        Value::Switch(on) => Ok(Config::new().enabled(on)),
        Value::Text(spec) => Ok(spec.into()),
        Value::Absent => Ok(Config::new().enabled(false)),
        Value::List(recordings) => {
            let none = Config::new().enabled(false);
            recordings
                .into_iter()
                .try_fold(none, |all, it| Ok(all.and(config(it)?)))
        }
        Value::Table(entries) => {
            let mut config = Config::new();
            let declined = |(key, value): &(String, Value)| {
                matches!(value, Value::Switch(false)) && Item::new(key, None).names_kinds()
            };
            let declines_a_kind = entries.iter().any(declined);
            for (key, value) in entries {
                add(&key, value, &mut config)?;
            }
            // `cpu = false` must not leave a spec that means `cpu` by default, or through `all`.
            let items = &config.recordings[0];
            if declines_a_kind && items.iter().any(|it| it.name == "all") {
                return Err(
                    "a kind that is `false` contradicts `all`; name the kinds to record".into(),
                );
            }
            config.enabled &= !declines_a_kind || items.iter().any(Item::names_kinds);
            Ok(config)
        }
    }
}

fn add(key: &str, value: Value, config: &mut Config) -> Result<(), String> {
    let item = Item::new(key, None);
    let misfit = |takes: &str| Err(format!("{} takes {takes}", item.shown()));
    let items = &mut config.recordings[0];
    match (&*item.name, value) {
        (_, Value::Absent) => {}
        ("enabled", value) => match value.text().as_deref().and_then(option::switch) {
            Some(on) => config.enabled = on,
            None => return misfit("`true` or `false`"),
        },
        ("kinds", Value::Text(kinds)) if item::split(&kinds).len() <= 1 => {
            items.extend(item::split(&kinds).into_iter().flatten());
        }
        ("tag" | "tags", Value::Table(tags)) => {
            for (name, value) in tags {
                add(&format!("tag.{name}"), value, config)?;
            }
        }
        (name, Value::List(values)) if name == "kinds" || item.names_kinds() => {
            for value in values {
                add(key, value, config)?;
            }
        }
        ("kinds", _) => return misfit("the kinds of one recording, as in `[\"cpu\", \"mem\"]`"),
        (_, Value::Switch(true)) if item.names_kinds() => items.push(item),
        (_, Value::Switch(false)) if item.names_kinds() => {}
        (_, value) => match value.text() {
            Some(text) => items.push(Item::new(key, Some(text))),
            None => return misfit("a single value"),
        },
    }
    Ok(())
}

enum Value {
    Absent,
    Switch(bool),
    /// A string or a number.
    Text(String),
    List(Vec<Value>),
    Table(Vec<(String, Value)>),
}

impl Value {
    fn text(self) -> Option<String> {
        match self {
            Self::Switch(on) => Some(on.to_string()),
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a spec, or a table of kinds and options")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Absent)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Absent)
    }

    fn visit_bool<E>(self, on: bool) -> Result<Value, E> {
        Ok(Value::Switch(on))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Text(number.to_string()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Text(number.to_string()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Text(number.to_string()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let values = std::iter::from_fn(|| list.next_element().transpose());
        values.collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Value, A::Error> {
        let entries = std::iter::from_fn(|| table.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Value::Table)
    }
}
