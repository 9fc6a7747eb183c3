//! Reports with furniture, fixed width, XML and JSON give the plain table's profile.
