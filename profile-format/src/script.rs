//! Joins JavaScript modules into one script, in which they share a scope.

/// `modules` has each after those it imports.
pub(crate) fn join(modules: &[&str]) -> String {
    let bodies = modules.iter().map(|module| {
        let after_imports = module.rsplit_once(".js\";");
        after_imports.map_or(*module, |(_, body)| body)
    });
    // An SVG file can't hold a module, and nothing imports from the script.
    bodies.collect::<String>().replace("\nexport ", "\n")
}
