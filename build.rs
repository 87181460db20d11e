fn main() {
    // `sqlx::migrate!` embeds these files, and cannot itself tell Cargo of a new one.
    println!("cargo:rerun-if-changed=migrations");
}
