//! `Config` from a config file.

use profiled_spec::Config;
use serde_json::{Value, from_value, json, to_value};

#[test]
fn each_form_means_what_its_spec_does() {
    let cases = [
        (json!("cpu, heap:h.pprof"), "cpu,heap:h.pprof"),
        (json!(true), "cpu,mem"),
        (json!(false), "off"),
        (json!({}), "cpu,mem"),
        (json!([]), "off"),
        (json!({"enabled": false, "kinds": ["cpu"]}), "off"),
        (
            json!({"enabled": true, "kinds": ["cpu", "heap", "lock"], "dir": "a,b", "every": "1m", "keep": 5}),
            "cpu,heap,lock,dir=\"a,b\",every=60s,keep=5",
        ),
        (
            json!({"cpu": ["a.pprof", "a.svg"], "lock": true, "mem": false, "quiet": true, "web": 6061}),
            "cpu:a.pprof,cpu:a.svg,lock,web:6061,quiet",
        ),
        (json!({"cpu": false, "mem": false}), "off"),
        (
            json!({"Kinds": "cpu,mem", "checkpoint": false, "dir": null}),
            "checkpoint=off",
        ),
        (
            json!({"push": "http://localhost", "tags": {"Zone": "a"}}),
            "push:http://localhost,tag.Zone=a",
        ),
        (
            json!(["cpu", {"enabled": false}, {"kinds": "mem", "rate": 1}]),
            "cpu; mem,rate=1",
        ),
    ];
    for (value, spec) in cases {
        let config: Config = from_value(value.clone()).unwrap();
        assert_eq!(config, spec.parse().unwrap(), "{value}");
        assert_eq!(
            from_value::<Config>(to_value(&config).unwrap()).unwrap(),
            config
        );
    }
}

#[test]
fn mistakes_are_named() {
    let cases: [(Value, &str); 7] = [
        (json!({"evry": "1m"}), "did you mean `every`?"),
        (json!({"every": 60}), "`every=60`: expected a duration"),
        (json!({"hz": [1, 2]}), "`hz` takes a single value"),
        (
            json!({"enabled": "maybe"}),
            "`enabled` takes `true` or `false`",
        ),
        (json!({"kinds": "cpu; mem"}), "one recording"),
        (json!({"all": true, "trace": false}), "contradicts `all`"),
        (json!("cpuu"), "did you mean `cpu`?"),
    ];
    for (value, expected) in cases {
        let message = from_value::<Config>(value).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
