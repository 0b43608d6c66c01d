//! The same program under the name by which kubectl finds a plugin.

fn main() -> std::process::ExitCode {
    kube_stowage::run()
}
