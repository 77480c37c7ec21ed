//! Properties of random specs. Each case has its own seed, which a failure prints.

use std::time::Duration;

use fastrand::Rng;
use profiled_spec::{Config, Kind, names, nearest, parse, parse_lenient};

const VALUES: &[&str] = &[
    "1",
    "0",
    "250",
    "off",
    "on",
    "all",
    "thread",
    "1s",
    "1h30m",
    "64KiB",
    "50%",
    "USR1",
    "abort",
    "out/",
    "a.pprof",
    "b.json",
    "{seq}",
    "\"a,b;c\"",
    "http://localhost:4040",
];

const AWKWARD: &[char] = &[
    ',',
    ';',
    ':',
    '=',
    '"',
    ' ',
    '\t',
    '\n',
    '\\',
    '/',
    '.',
    'a',
    'Z',
    '1',
    '\u{e9}',
    '\u{2003}',
    '\u{1f980}',
];

fn for_each_seed(check: impl Fn(&mut Rng, u64)) {
    for seed in 0..2000 {
        check(&mut Rng::with_seed(seed), seed);
    }
}

/// Names with or without values: about one list in ten is a valid spec.
fn items(rng: &mut Rng) -> Vec<(&'static str, Option<&'static str>)> {
    let item = |rng: &mut Rng| {
        let name = rng.choice(names()).unwrap();
        let value = rng.choice(VALUES).copied();
        (
            name,
            value.filter(|_| Kind::from_name(name).is_none() || rng.bool()),
        )
    };
    (0..rng.usize(1..4)).map(|_| item(rng)).collect()
}

fn tidy(items: &[(&str, Option<&str>)]) -> String {
    let text = |(name, value): &(&str, Option<&str>)| {
        value.map_or(name.to_string(), |it| format!("{name}={it}"))
    };
    items.iter().map(text).collect::<Vec<_>>().join(",")
}

fn awkward(rng: &mut Rng) -> String {
    (0..rng.usize(1..12))
        .map(|_| *rng.choice(AWKWARD).unwrap())
        .collect()
}

#[test]
fn display_reads_back_as_the_same_plans() {
    let valid = std::cell::Cell::new(0);
    for_each_seed(|rng, seed| {
        let spec = format!("{};{}", tidy(&items(rng)), tidy(&items(rng)));
        let (plans, _) = parse_lenient(&spec);
        valid.set(valid.get() + plans.len());
        assert_eq!(
            parse_lenient(&Config::from(&spec).to_string()).0,
            plans,
            "{seed}: {spec}"
        );
    });
    assert!(
        valid.get() > 500,
        "only {} plans were compared",
        valid.get()
    );
}

#[test]
fn any_value_of_the_builder_survives_the_text() {
    for_each_seed(|rng, seed| {
        let (target, dir) = (awkward(rng), awkward(rng));
        let rate = rng.u64(1..1 << 20) << rng.u32(0..44);
        let delay = Duration::from_nanos(rng.u64(..1000) * 10_u64.pow(rng.u32(0..16)));
        let config = Config::new()
            .output(Kind::Mem, &target)
            .dir(&dir)
            .rate(rate)
            .delay(delay);
        let plan = &parse(&config.to_string()).unwrap()[0];
        assert_eq!(plan.outputs[0].target, Some(target), "{seed}");
        assert_eq!(
            (&plan.dir, plan.rate, plan.delay),
            (&Some(dir.into()), rate, delay),
            "{seed}"
        );
    });
}

#[test]
fn case_spaces_and_empty_items_change_nothing() {
    for_each_seed(|rng, seed| {
        let items = items(rng);
        let mut untidy = String::new();
        for (name, value) in &items {
            let [a, b, c] = [(); 3].map(|()| rng.choice(["", " ", "\t", "\r\n"]).unwrap());
            let joint = rng.choice([':', '=']).unwrap();
            let value = value
                .map(|it| format!("{joint}{b}{it}"))
                .unwrap_or_default();
            untidy += &format!("{a}{}{c}{value}{a},{b},", name.to_uppercase());
        }
        assert_eq!(
            parse(&untidy).ok(),
            parse(&tidy(&items)).ok(),
            "{seed}: {untidy:?}"
        );
    });
}

#[test]
fn damaged_text_gives_plans_or_one_line_errors() {
    for_each_seed(|rng, seed| {
        let mut spec = tidy(&items(rng));
        spec.insert_str(
            rng.usize(..=spec.len()),
            &(awkward(rng) + rng.choice(["", "@", "://", "{"]).unwrap()),
        );
        let (plans, errors) = parse_lenient(&spec);
        assert_eq!(
            parse(&spec),
            errors.first().cloned().map_or(Ok(plans), Err),
            "{seed}"
        );
        for error in errors {
            assert!(spec.is_char_boundary(error.offset()), "{seed}");
            assert!(
                !error.to_string().contains(char::is_control),
                "{seed}: {error}"
            );
        }
    });
}

#[test]
fn swapping_two_letters_of_a_name_suggests_it() {
    let names = names();
    for name in &names {
        for at in 1..name.len() {
            let mut typo = name.as_bytes().to_vec();
            typo.swap(at - 1, at);
            assert_eq!(nearest(str::from_utf8(&typo).unwrap(), &names), Some(*name));
        }
    }
}
