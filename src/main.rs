fn main() -> std::process::ExitCode {
    kube_stowage::run()
}
