//! `semdrift user`.

use serde_json::json;

use super::console::{Console, Exit, person};
use crate::{
    app::NewUser,
    model::{Result, User, UserRole},
    render::terminal::{Table, Tone},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a user and print the token, once; from the first one on, `serve` asks everybody for a token
    Add {
        #[arg(value_parser = person)]
        name: String,
        #[arg(long, value_enum)]
        role: UserRole,
        /// Who adds them
        #[arg(long, value_name = "NAME", value_parser = person)]
        by: Option<String>,
    },
    /// List the users
    List,
    /// Remove a user; the token and its sessions end at once, and their reviews stay
    Remove {
        #[arg(value_parser = person)]
        name: String,
        /// Who removes them
        #[arg(long, value_name = "NAME", value_parser = person)]
        by: Option<String>,
    },
}

fn added_text(NewUser { user, token }: &NewUser) -> String {
    let lead = format!("Added {} as a {}. This is the token, which is not shown again:", user.name, user.role);
    let usage = match user.role {
        UserRole::Loader => "Put it in SEMDRIFT_TOKEN for `semdrift check FEED FILE --server URL`.",
        _ => "It signs in to the pages of `semdrift serve --listen`.",
    };
    format!("{}\n\n{token}\n\n{usage}\n", Tone::Plain.on(&lead))
}

fn table(users: &[User]) -> String {
    let mut table = Table::new(&["name", "role", "added", "by"]);
    for user in users {
        let added = user.added_at.format("%Y-%m-%d %H:%M UTC").to_string();
        table.row([user.name.clone(), user.role.to_string(), added, user.added_by.clone().unwrap_or_default()]);
    }
    if users.is_empty() { "No users.\n".to_owned() } else { table.to_string() }
}

pub fn run(command: Command, console: &Console) -> Result<Exit> {
    let app = console.app()?;
    match command {
        Command::Add { name, role, by } => {
            let added = app.add_user(&name, role, by.as_deref())?;
            console.print(&added, || added_text(&added))
        }
        Command::List => {
            let users = app.users()?;
            console.print(&json!({"users": users}), || table(&users))
        }
        Command::Remove { name, by } => {
            let user = app.remove_user(&name, by.as_deref())?;
            let rest = if app.users()?.is_empty() { " No user is left, and the server stays closed." } else { "" };
            console.print(&user, || Tone::Plain.on(&format!("Removed {}.{rest}", user.name)) + "\n")
        }
    }?;
    Ok(Exit::Fine)
}
