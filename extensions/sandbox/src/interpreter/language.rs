//! How each language's code is started.

use std::{fs::File, io, path::Path};

use tenon_confine::Command;

use crate::scratch::Scratch;

/// Numeric libraries would take a thread and its buffers for each core, which on a large machine
/// is more memory than the limit.
const ONE_THREAD: [&str; 5] = [
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "POLARS_MAX_THREADS",
];

#[derive(Clone, Copy)]
pub(super) enum Language {
    Python,
    JavaScript,
    Shell,
}

impl Language {
    pub fn named(name: &str) -> Result<Self, String> {
        match name.trim().to_lowercase().as_str() {
            "python" | "python3" | "py" => Ok(Self::Python),
            "javascript" | "js" | "node" | "nodejs" => Ok(Self::JavaScript),
            "shell" | "bash" | "sh" => Ok(Self::Shell),
            _ => {
                let name = tenon_text::one_line(name, 40);
                Err(format!(
                    "there is no language `{name}`: use python, javascript or shell"
                ))
            }
        }
    }

    /// The first of its interpreters that is on `PATH`.
    pub fn interpreter(self) -> Result<&'static str, String> {
        let names: &[&str] = match self {
            Self::Python => &["python3", "python"],
            Self::JavaScript => &["node", "nodejs"],
            Self::Shell => &["bash", "sh"],
        };
        let path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
        let is_installed =
            |name: &&str| std::env::split_paths(&path).any(|f| f.join(name).is_file());
        let missing = || {
            format!(
                "`{}` is not installed, or not on PATH: use another language",
                names[0]
            )
        };
        names.iter().copied().find(is_installed).ok_or_else(missing)
    }

    /// The command that runs `code`, which is saved as the scratch folder's program.
    pub fn command(self, interpreter: &str, code: &str, scratch: &Scratch) -> io::Result<Command> {
        let program = scratch.program();
        let work = scratch.work();
        let home = scratch.home();
        std::fs::write(&program, code)?;
        let command = ONE_THREAD
            .iter()
            .fold(Command::new(interpreter), |c, name| c.env(name, "1"));
        let command = command
            .current_dir(&work)
            .env("PWD", &work)
            .env("HOME", &home)
            .env("TMPDIR", &home)
            .env("MALLOC_ARENA_MAX", "2")
            .env("MPLBACKEND", "Agg")
            .env("PYTHONPATH", &work)
            .env("PYTHONUNBUFFERED", "1")
            .env("PYTHONUTF8", "1")
            .env("PYTHONDONTWRITEBYTECODE", "1");
        Ok(match self {
            Self::Python | Self::Shell => command.arg(&program),
            Self::JavaScript => read_from_stdin(command, code, &program)?,
        })
    }
}

/// Node looks for a script's imports beside the script. For code on its standard input it looks in
/// the working folder, which is where earlier calls left their files.
fn read_from_stdin(node: Command, code: &str, program: &Path) -> io::Result<Command> {
    let is_module = |line: &str| {
        let declares = ["const ", "let ", "var "]
            .iter()
            .any(|word| line.starts_with(word));
        let starts = ["import ", "import{", "export ", "await ", "for await"];
        starts.iter().any(|word| line.starts_with(word))
            || declares && line.contains("= await ")
            || line.starts_with("console.log(await ")
    };
    let kind = code.lines().any(is_module).then_some("--input-type=module");
    Ok(node.args(kind).arg("-").stdin(File::open(program)?))
}
