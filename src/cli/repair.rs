//! `semdrift repair`.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use super::{
    console::{Console, Exit, Format},
    output::{spare_inputs, stream_to},
};
use crate::{
    app::{App, Repair, Repaired},
    model::{
        Error, Result,
        wording::{count, counted},
    },
    render::{shell_word, terminal::Tone},
};

#[derive(clap::Args)]
pub struct Arguments {
    feed: String,
    /// It is only read
    file: PathBuf,
    /// The changes to undo
    #[arg(long, value_name = "ID", num_args = 1.., value_delimiter = ',', required = true)]
    change: Vec<i64>,
    /// Where to write it; .gz and .zst are packed [default: stdout]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The load's date [default: from the file's name, else its time]
    #[arg(long, value_name = "D")]
    date: Option<String>,
    /// [default: from the file's path]
    #[arg(long, value_name = "I")]
    instance: Option<String>,
    /// Undo the changes even where the file is not seen to have them
    #[arg(long)]
    force: bool,
}

fn write_packed(app: &App, request: &Repair<'_>, ending: &str, out: &mut (dyn Write + Send)) -> Result<Repaired> {
    let failed = Error::io("pack", request.file);
    match ending {
        "gz" => {
            let mut packer = flate2::write::GzEncoder::new(out, flate2::Compression::fast());
            app.repair(request, &mut packer).and_then(|repaired| packer.finish().map(|_| repaired).map_err(failed))
        }
        "zst" => {
            let mut packer = zstd::Encoder::new(out, 0).map_err(&failed)?;
            app.repair(request, &mut packer).and_then(|repaired| packer.finish().map(|_| repaired).map_err(failed))
        }
        _ => app.repair(request, out),
    }
}

fn check_output(app: &App, arguments: &Arguments, out: &Path) -> Result<()> {
    let original = arguments.file.canonicalize().ok();
    let folder = std::path::absolute(out).ok().and_then(|out| out.parent()?.canonicalize().ok());
    if original.is_some() && (out.canonicalize().ok() == original || folder == original) {
        return Err(Error::invalid(format!(
            "--out would change {}, and the original is never touched",
            arguments.file.display()
        )));
    }
    spare_inputs(app, out)
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let (app, out) = (console.app()?, arguments.out.as_deref());
    out.into_iter().try_for_each(|out| check_output(&app, arguments, out))?;
    let name = out.and_then(Path::file_name).unwrap_or_default().to_string_lossy().to_lowercase();
    let is_named_csv = name.split('.').skip(1).any(|ending| ending == "csv");
    let request = Repair {
        feed: &arguments.feed,
        file: &arguments.file,
        changes: &arguments.change,
        date: arguments.date.as_deref(),
        instance: arguments.instance.as_deref(),
        is_forced: arguments.force,
        as_csv: console.format == Format::Csv || is_named_csv,
        may_be_csv: out.is_none(),
    };
    let ending = name.rsplit_once('.').map_or("", |split| split.1);
    let Some(repaired) = stream_to(out, |out| write_packed(&app, &request, ending, out))? else {
        return Ok(Exit::Fine);
    };
    repaired.notes.iter().for_each(|note| tracing::warn!("{note}"));
    let Some(out) = out else { return Ok(Exit::Fine) };
    console.print(&repaired, || {
        let line = format!(
            "Wrote {}, with {}{} of {} repaired.",
            out.display(),
            if repaired.repaired_header { "the header and " } else { "" },
            count(repaired.repaired_rows),
            counted(repaired.rows, "row")
        );
        let instance = repaired.instance.as_ref().map(|instance| format!(" --instance {}", shell_word(instance)));
        let [feed, out] = [&repaired.feed, &*out.to_string_lossy()].map(shell_word);
        let check = format!("check {feed} {out} --date {}{} --dry-run", repaired.date, instance.unwrap_or_default());
        format!("{}\n{}", Tone::Plain.on(&line), console.next_step(&check))
    })?;
    Ok(Exit::Fine)
}
