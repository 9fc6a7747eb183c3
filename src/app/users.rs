//! Adding and removing users, and telling who has a token.

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{App, Context};
use crate::{
    model::{Error, Result, User, UserRole, suggestion},
    profile::hex,
};

/// An email address fits.
const LONGEST_NAME: usize = 254;

#[derive(Serialize)]
pub struct NewUser {
    #[serde(flatten)]
    pub user: User,
    /// It is given this once, and kept nowhere.
    pub token: String,
}

/// 256 random bits, as text.
pub fn new_secret() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map(|()| hex(&bytes))
        .map_err(|error| Error::Io(format!("cannot make a secret: {error}")))
}

/// Such a secret cannot be guessed, so its hash needs no salt and no slowness.
pub fn hash_of_secret(secret: &str) -> String {
    hex(&Sha256::digest(secret))
}

/// The latest user of a name, removed or not. Case does not count, since proxies differ in it.
pub(super) fn named(context: Context<'_>, name: &str) -> Result<Option<User>> {
    let name = name.to_lowercase();
    Ok(context.store.users()?.into_iter().rfind(|user| user.name.to_lowercase() == name))
}

pub(super) fn list(context: Context<'_>) -> Result<Vec<User>> {
    Ok(context.store.users()?.into_iter().filter(|user| user.removed_at.is_none()).collect())
}

pub(super) fn add(app: &App, name: &str, role: UserRole, by: Option<&str>) -> Result<NewUser> {
    if name.is_empty() || name.chars().count() > LONGEST_NAME || name.contains(char::is_control) {
        return Err(Error::invalid(format!("a user's name is one line of 1 to {LONGEST_NAME} characters")));
    }
    let user =
        User { name: name.to_owned(), role, added_at: app.now, added_by: by.map(str::to_owned), removed_at: None };
    let token = format!("semdrift_{}", new_secret()?);
    app.making_store(|context| {
        context.store.write(|| match named(context, name)?.filter(|known| known.removed_at.is_none()) {
            Some(known) => Err(Error::invalid(format!(
                "{:?} is a user already; for a new token or role, remove the user first",
                known.name
            ))),
            None => context.store.add_user(&user, &hash_of_secret(&token)),
        })
    })?;
    Ok(NewUser { user, token })
}

pub(super) fn remove(context: Context<'_>, name: &str, by: Option<&str>) -> Result<User> {
    let Some(user) = named(context, name)?.filter(|user| user.removed_at.is_none()) else {
        let hint = suggestion(name, list(context)?.iter().map(|user| user.name.as_str()));
        return Err(Error::invalid(format!("there is no user {name:?}{hint}")));
    };
    context.store.remove_user(&user.name, by, context.now).map(|()| User { removed_at: Some(context.now), ..user })
}
