//! The `semdrift` command.

fn main() -> std::process::ExitCode {
    semdrift::run_command_line()
}
