//! A vendor's own counts, sums and checksums, held against its rows.
