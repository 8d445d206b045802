fn main() {
    // `sqlx::migrate!` embeds these files but can't tell Cargo about a new one.
    println!("cargo:rerun-if-changed=../../migrations");
}
