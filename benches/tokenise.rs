//! The limit for any CSV profile: the `csv` crate doing nothing but splitting a file, on one thread.
//! run.py gives it the file.

fn main() -> Result<(), csv::Error> {
    let Some(path) = std::env::args().skip(1).find(|argument| !argument.starts_with("--")) else { return Ok(()) };
    let (mut reader, mut record) = (csv::Reader::from_path(path)?, csv::ByteRecord::new());
    let mut cells = 0;
    while reader.read_byte_record(&mut record)? {
        cells += record.len();
    }
    println!("{cells} cells");
    Ok(())
}
