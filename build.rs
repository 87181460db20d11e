fn main() {
    // The sqlx macros read these files, and cannot themselves tell Cargo of a change to them.
    for path in ["migrations", ".sqlx", "sqlx.toml"] {
        println!("cargo:rerun-if-changed={path}");
    }
    // Queries are checked against the data in `.sqlx`. Left to itself, sqlx would instead connect to any DATABASE_URL
    // that it finds. `scripts/sqlx-data` sets these two variables to write that data anew.
    println!("cargo:rerun-if-env-changed=SQLX_OFFLINE");
    println!("cargo:rerun-if-env-changed=SQLX_OFFLINE_DIR");
    if std::env::var_os("SQLX_OFFLINE").is_none() {
        println!("cargo:rustc-env=SQLX_OFFLINE=true");
    }
}
