//! The demo's own queries, which the vendor's changes break.

pub const FEED: &str = "registrations";
pub const FOLDER: &str = "sql";
pub const SETTINGS: &str = "table = \"raw.registrations\"\nreaders = [\"sql/*.sql\"]\n";

pub const FILES: [(&str, &str); 4] = [
    (
        "attendees.sql",
        "create view analytics.attendees as\nselect badge_id, registered_at, reg_type as ticket, amount, country\nfrom raw.registrations;\n",
    ),
    ("free_passes.sql", "select count(*) as passes\nfrom analytics.attendees\nwhere ticket = 'COMP';\n"),
    ("revenue_by_country.sql", "select country, sum(amount) as revenue\nfrom analytics.attendees\ngroup by country;\n"),
    (
        "promotions.sql",
        "select promo, channel, count(*)\nfrom raw.registrations\nwhere promo is not null\ngroup by 1, 2;\n",
    ),
];
