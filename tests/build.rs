//! A library that is built with a sanitizer looks for the sanitizer's functions in the program that loads it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var_os("CARGO_CFG_SANITIZE").is_some() {
        println!("cargo::rustc-link-arg=-Wl,--export-dynamic");
    }
}
