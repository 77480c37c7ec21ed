//! What specs mean, and what is said of those that mean nothing.

use std::time::Duration;

use profiled_spec::Kind::{self, *};
use profiled_spec::{
    Config, Keep, MemLimit, OnLimit, Output, Plan, Scope, Signal, is_off, parse, parse_duration,
    parse_for_main, parse_lenient, parse_size, web_address,
};

#[track_caller]
fn plan(spec: &str) -> Plan {
    let [plan] = parse(spec).unwrap().try_into().unwrap();
    plan
}

fn kinds(plans: &[Plan]) -> Vec<Vec<Kind>> {
    plans.iter().map(Plan::kinds).collect()
}

#[test]
fn kinds_that_are_named_or_implied() {
    let cases: [(&str, &[Kind]); 12] = [
        ("", &[Cpu, Mem]),
        (" , ;; ", &[Cpu, Mem]),
        ("on", &[Cpu, Mem]),
        ("hz=100", &[Cpu, Mem]),
        (" CPU ,, Ram\r\n", &[Cpu, Mem]),
        ("mutex,goroutine,www,allocs", &[Lock, Threads, Web, Mem]),
        ("all", &[Cpu, Mem, Lock, Block, Wall, Time, Trace, Report]),
        ("report", &[Report, Cpu, Mem]),
        ("report,lock", &[Report, Lock]),
        ("push:http://localhost", &[Push, Cpu, Mem]),
        ("memstats,mem_limit=1GiB", &[Memstats, Mem]),
        ("web", &[Web]),
    ];
    for (spec, expected) in cases {
        assert_eq!(plan(spec).kinds(), expected, "{spec:?}");
    }
}

#[test]
fn targets() {
    let cases = [
        (r"cpu:C:\out\a.pprof", r"C:\out\a.pprof"),
        ("cpu = Out Dir/a=b.pprof ", "Out Dir/a=b.pprof"),
        (r#"cpu:"a,b;c ""d"".pprof""#, r#"a,b;c "d".pprof"#),
        ("cpu:{EXE}-{Seq}.pprof", "{exe}-{seq}.pprof"),
        ("all:out", "out/"),
    ];
    for (spec, target) in cases {
        assert_eq!(plan(spec).outputs[0].target.as_deref(), Some(target));
    }
    assert_eq!(plan("cpu:,cpu").outputs, [Output::new(Cpu)]);
    assert_eq!(plan("cpu:a.pprof,cpu:a.svg").outputs.len(), 2);
    assert_eq!(plan("all,trace:t.json").outputs.len(), 8);
    assert!(plan("heap").outputs[0].live && !plan("allocs").outputs[0].live);
}

#[test]
fn the_builder_and_the_text_set_every_option() {
    let second = Duration::from_secs(1);
    let url = "https://localhost:4040";
    let expected = Plan {
        outputs: plan(&format!("heap,lock,trace,cpu,push:{url}")).outputs,
        dir: Some("out".into()),
        prefix: Some("p".into()),
        files: true,
        hz: 10_000,
        rate: 1,
        min_wait: Duration::ZERO,
        scope: Scope::Thread,
        exact: true,
        every: Some(5400 * second),
        duration: Some(second * 3 / 2),
        delay: 60 * second,
        keep: Some(Keep::Last(3)),
        checkpoint: None,
        max_size: 1_000_000,
        max_memory: 1 << 30,
        mem_limit: Some(MemLimit::Percent(87.5)),
        on_limit: OnLimit::Abort,
        signal: Some(Signal::Usr2),
        signals: false,
        hooks: false,
        symbols: false,
        cmdline: false,
        service: Some("Shop".into()),
        tags: vec![("Zone".into(), "a,b".into())],
        tenant: Some("t".into()),
        auth_file: Some("Auth".into()),
        quiet: true,
    };
    let spec = format!(
        "heap,lock,trace,cpu,push:{url},dir=out,prefix=p,hz=10_000,rate=1,min_wait=0,scope=THREAD,\
         exact,every=1h30m,duration=1.5s,delay=1m,keep=3,checkpoint=off,max_size=1MB,max_memory=1GiB,\
         mem_limit=87.5%,on_limit=abort,signal=SIGUSR2,signals=off,hooks=no,symbols=false,\
         service=Shop,TAG.Zone=\"a,b\",tenant=t,auth_file=Auth,quiet"
    );
    assert_eq!(plan(&spec), expected);

    let config = Config::new()
        .heap("")
        .kind(Lock)
        .kind(Trace)
        .kind(Cpu)
        .output(Push, url);
    let config = config
        .dir("out")
        .prefix("p")
        .hz(1)
        .hz(10_000)
        .rate(1)
        .min_wait(Duration::ZERO);
    let config = config
        .scope(Scope::Thread)
        .exact(true)
        .every(5400 * second)
        .duration(second * 3 / 2);
    let config = config
        .delay(60 * second)
        .keep(3)
        .checkpoint(None)
        .max_size(1_000_000)
        .max_memory(1 << 30);
    let config = config
        .mem_limit_percent(87.5)
        .on_limit(OnLimit::Abort)
        .signal(Signal::Usr2);
    let config = config
        .signals(false)
        .hooks(false)
        .symbols(false)
        .service("Shop")
        .tag("Zone", "a,b");
    let config = config.tenant("t").auth_file("Auth").quiet(true);
    assert_eq!(config.plans().unwrap(), [expected]);

    let served = Config::new().kind(Web).cmdline(true).files(false);
    let limited = Config::new().mem_limit(1 << 30).every(second).keep_all();
    let spec = "web,cmdline,files=off; mem_limit=1g,every=1s,keep=all";
    assert_eq!(served.and(limited), spec.parse().unwrap());
}

#[test]
fn options_apply_to_their_own_recording() {
    let plans = parse("cpu:c_{time}.prof,every=30m,hz=99; cpu,every=5m").unwrap();
    assert_eq!([plans[0].hz, plans[1].hz], [99, 250]);
    let kept = plans.iter().map(|plan| plan.keep_for(&plan.outputs[0]));
    assert!(kept.eq([Keep::All, Keep::Last(10)]));
}

#[test]
fn quantities() {
    for (text, bytes) in [
        ("512k", 524_288),
        ("1.5 KiB", 1536),
        ("2kb", 2000),
        ("1_000", 1000),
    ] {
        assert_eq!(parse_size(text), Some(bytes), "{text}");
    }
    for text in ["", "-1", "1.2.3", ".", "1k2", "KiB", "16777216TiB", "1e3"] {
        assert_eq!(parse_size(text), None, "{text}");
    }
    for (text, nanos) in [
        ("10\u{b5}s", 10_000),
        ("1M 1S", 61_000_000_000),
        (".5ms", 500_000),
    ] {
        assert_eq!(
            parse_duration(text),
            Some(Duration::from_nanos(nanos)),
            "{text}"
        );
    }
    for text in ["", "5", "1m30", "s", "999999d"] {
        assert_eq!(parse_duration(text), None, "{text}");
    }
}

#[test]
fn web_addresses() {
    let cases = [
        (None, Some(("localhost", 6060))),
        (Some("0"), Some(("localhost", 0))),
        (Some(":80"), Some(("localhost", 80))),
        (Some("127.0.0.1"), Some(("127.0.0.1", 6060))),
        (Some("localhost:1"), Some(("localhost", 1))),
        (Some("::1"), Some(("::1", 6060))),
        (Some("[::1]"), Some(("::1", 6060))),
        (Some("[::1]:2"), Some(("::1", 2))),
        (Some("65536"), None),
        (Some("http://localhost:1"), None),
    ];
    for (target, expected) in cases {
        assert_eq!(web_address(target), expected, "{target:?}");
    }
}

#[test]
fn each_mistake_says_what_to_do() {
    let cases = [
        ("cpuu", "`cpuu`; did you mean `cpu`?"),
        ("HTML", "write `report`"),
        ("tarce:x", "did you mean `trace`?"),
        ("thread", "did you mean `threads`?"),
        (
            "min-wait=1ms",
            "unknown option `min-wait`; did you mean `min_wait`?",
        ),
        ("zzz", "the kinds are cpu,"),
        ("cpu mem", "separate items with commas"),
        ("cpu,off", "must be the whole spec"),
        ("hz=0", "`hz=0`: expected a whole number from 1 to 10000"),
        ("hz=10001", "from 1 to 10000"),
        ("hz", "from 1 to 10000"),
        ("rate=0", "a size of 1 or more"),
        ("every=0", "1ms or more"),
        ("every=1s,keep=0", "1 or more"),
        ("mem_limit=101%", "up to `100%`"),
        ("mem_limit=nan%", "up to `100%`"),
        ("quiet=loud", "`on` or `off`"),
        ("cpu:\"a", "never closed"),
        ("cpu:{", "never closed"),
        ("dir={pdi}", "did you mean `{pid}`?"),
        ("cpu:a\0", "NUL"),
        ("time:t.svg", "use .json or .txt"),
        ("all:a.pprof", "give it a directory"),
        ("web:1,web:2", "start another with `;`"),
        ("web:99999", "up to 65535"),
        ("push", "the server's URL"),
        ("push:http://", "malformed"),
        ("push:http://localhost,tag.a-b=c", "tag.KEY=VALUE"),
        ("cpu:a.pprof,mem:a.pprof", "`cpu` already writes that file"),
        ("hz=1,hz=2", "contradicts `hz=1`"),
        ("every=1s,duration=2s", "longer than the period"),
        ("cpu:a.pprof,files=off", "writes none"),
        ("web,scope=thread", "whole process"),
        ("push:http://a:b@localhost,auth_file=f", "credentials too"),
        (
            "mem,hz=1",
            "no effect without `cpu`, `wall`, `trace` or `web`",
        ),
        ("exact", "without `time` or `trace`"),
        ("keep=1", "without `every`"),
        ("on_limit=abort", "without `mem_limit`"),
        ("files=off,dir=d", "without `files=on`"),
        ("web,every=1s", "a kind besides `web`"),
        ("tag.a=b", "without `push`"),
        ("\u{1b}[2J", "`\\u{1b}[2j`"),
    ];
    for (spec, expected) in cases {
        let message = parse(spec).expect_err(spec).to_string();
        assert!(message.contains(expected), "{spec:?}: {message}");
    }
    assert_eq!(parse("cpu; mem, lokc").unwrap_err().offset(), 10);
}

#[test]
fn huge_specs_get_short_refusals() {
    for spec in ["x".repeat(1 << 20), "x".repeat(9000), "cpu,".repeat(257)] {
        assert!(parse(&spec).unwrap_err().to_string().len() < 300);
    }
}

#[test]
fn lenient_parsing_runs_what_it_can() {
    let cases: [(&str, &[&[Kind]]); 8] = [
        ("cpu,bogus,lock", &[&[Cpu, Lock]]),
        ("bogus", &[]),
        ("cpuu=out.pprof,mem", &[&[Mem]]),
        ("bogus,report", &[]),
        ("cpu,hz=0; mem", &[&[Mem]]),
        ("cpu,duraton=1s; mem", &[&[Mem]]),
        ("cpu,period=1s; mem", &[&[Mem]]),
        ("mem,hz=100", &[&[Mem]]),
    ];
    for (spec, expected) in cases {
        let (plans, errors) = parse_lenient(spec);
        assert_eq!(kinds(&plans), expected, "{spec}");
        assert_eq!(errors.len(), 1, "{spec}");
    }
}

#[test]
fn main_includes_time_once() {
    let cases: [(&str, &[&[Kind]]); 5] = [
        ("", &[&[Cpu, Mem, Time]]),
        ("exact", &[&[Cpu, Mem, Time]]),
        ("cpu; mem", &[&[Cpu, Time], &[Mem]]),
        ("cpu; time:t.json", &[&[Cpu], &[Time]]),
        ("off", &[]),
    ];
    for (spec, expected) in cases {
        let (plans, errors) = parse_for_main(spec);
        assert_eq!(kinds(&plans), expected, "{spec}");
        assert_eq!(errors, []);
    }
}

#[test]
fn off_words() {
    for word in ["off", "0", "False", " no\n", "NONE"] {
        assert!(is_off(word) && parse(word).unwrap().is_empty(), "{word}");
    }
    assert!(!is_off("") && !is_off("cpu"));
    assert_eq!(Config::new().hz(0).enabled(false).plans(), Ok(vec![]));
}

#[test]
fn credentials_are_never_shown() {
    for spec in [
        "push:https://user:s3cret@localhost",
        "PUSH=ftp://user:s3cret@localhost",
        "psuh:https://user:s3cret@localhost",
        "https://user:s3cret@localhost",
        "push:user:s3cret@localhost",
        "push:https://user:s3cret/@localhost",
        "push:https://user:s3cret@s3cret@localhost",
        "push:https://user:s3cret,s3cret@localhost",
        "push:https://user:s3cret,s3cret;s3cret@localhost",
        "push:\"https://user:s3cret@localhost",
        "web:http://user:s3cret@localhost",
    ] {
        let config = Config::from(spec);
        let shown = format!("{config} {config:?} {:?}", parse_lenient(spec));
        assert!(!shown.contains("s3cret"), "{shown}");
    }
    let config = Config::from("push:https://user:s3cret@localhost");
    let url = &config.plans().unwrap()[0].outputs[0].target;
    assert_eq!(url.as_deref(), Some("https://user:s3cret@localhost"));
    assert!(
        parse(&config.to_string())
            .unwrap_err()
            .to_string()
            .contains("auth_file")
    );
}
