//! `Config` in a config file.
