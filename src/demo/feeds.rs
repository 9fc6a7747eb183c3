//! The demo's twelve feeds, and what its made-up vendors do to them over a year.

use super::generate::{
    Cells::{Batch, Code, Counter, Email, Number, Person, PriceOf, PriceOfBoth, Spend, Stage, Sum, TaxOn, Time},
    DemoFeed,
    Fault::{Add, Blank, Cents, Cut, Drop, Net, Recode, Rename, Resend, Retype, Shift, Window},
    Holds,
};

pub const VENDORS: [(&str, &str, u16, &str); 4] = [
    ("badgeco", "Example Badge Co", 60, "2026-03-31"),
    ("payco", "Example Pay Co", 30, "2026-06-30"),
    ("stayco", "Example Stay Co", 30, "2026-09-30"),
    ("askco", "Example Ask Co", 14, "2026-12-31"),
];

/// Feed, column, and the days of the year on which the notice came and the change was due.
pub const NOTICES: [(&str, &str, u32, u32); 5] = [
    ("registrations", "pronouns", 35, 100),
    ("badge_scans", "reader", 195, 205),
    ("payments", "wallet", 80, 130),
    ("hotel_nights", "board", 140, 180),
    ("surveys", "language", 200, 240),
];

const CHANNELS: &[(&str, u32)] = &[("web", 60), ("mobile", 32), ("desk", 8)];
const HALLS: &[(&str, u32)] = &[("North", 40), ("South", 30), ("East", 18), ("Annex", 12)];
const COUNTRIES: &[(&str, u32)] = &[("GB", 40), ("US", 25), ("DE", 15), ("FR", 10), ("BR", 6), ("NA", 4)];
const METHODS: &[(&str, u32)] = &[("card", 72), ("invoice", 18), ("transfer", 10)];
const FOREVER: u32 = 365;

/// Each fault has its first day of the year, and how many days it lasts.
pub const FEEDS: [DemoFeed; 12] = [
    DemoFeed {
        name: "registrations",
        vendor: "badgeco",
        rows: 320,
        holds: Holds::ItsDay,
        columns: &[
            ("badge_id", Counter("B")),
            ("registered_at", Time),
            ("full_name", Person),
            ("email", Email),
            ("reg_type", Code(&[("FULL", 52), ("DAY", 24), ("STUDENT", 14), ("COMP", 10)])),
            ("amount", PriceOf(4, &[495.0, 195.0, 95.0, 0.0])),
            ("channel", Code(CHANNELS)),
            ("country", Code(COUNTRIES)),
            ("promo", Code(&[("", 70), ("EARLY", 20), ("PARTNER", 10)])),
        ],
        faults: &[
            (68, FOREVER, Recode("reg_type", "COMP", "CX")),
            (100, FOREVER, Add("pronouns")),
            (163, FOREVER, Rename("promo", "promo_code")),
            (247, FOREVER, Add("segment")),
            (301, FOREVER, Drop("country")),
        ],
    },
    DemoFeed {
        name: "badge_scans",
        vendor: "badgeco",
        rows: 420,
        holds: Holds::ItsDay,
        columns: &[
            ("scan_id", Counter("S")),
            ("scanned_at", Time),
            ("hall", Code(HALLS)),
            ("direction", Code(&[("in", 62), ("out", 38)])),
            ("dwell_seconds", Number(20, 900)),
        ],
        faults: &[
            (52, FOREVER, Add("firmware")),
            (121, 9, Shift("scanned_at", 5)),
            (205, FOREVER, Add("reader")),
            (274, FOREVER, Retype("dwell_seconds", " s")),
            (333, 1, Cut),
        ],
    },
    DemoFeed {
        name: "exhibitors",
        vendor: "badgeco",
        rows: 8,
        holds: Holds::AllSoFar,
        columns: &[
            ("exhibitor_id", Counter("X")),
            ("hall", Code(HALLS)),
            ("package", Code(&[("basic", 55), ("plus", 30), ("premium", 15)])),
            ("fee", PriceOf(2, &[1800.0, 3400.0, 7200.0])),
            ("country", Code(COUNTRIES)),
        ],
        faults: &[
            (88, FOREVER, Add("stand_size")),
            (186, FOREVER, Rename("hall", "zone")),
            (290, FOREVER, Add("sponsor_tier")),
        ],
    },
    DemoFeed {
        name: "payments",
        vendor: "payco",
        rows: 380,
        holds: Holds::ItsDay,
        columns: &[
            ("payment_id", Counter("P")),
            ("paid_at", Time),
            ("product", Code(&[("ticket", 50), ("workshop", 20), ("dinner", 15), ("parking", 10), ("recording", 5)])),
            ("amount", PriceOf(2, &[495.0, 149.0, 85.0, 24.5, 59.99])),
            ("method", Code(METHODS)),
            ("channel", Code(CHANNELS)),
        ],
        faults: &[(130, FOREVER, Add("wallet")), (222, 19, Net("amount", 0.971, -0.3))],
    },
    DemoFeed {
        name: "invoices",
        vendor: "payco",
        rows: 140,
        holds: Holds::ItsDay,
        columns: &[
            ("invoice_id", Counter("INV")),
            ("issued_at", Time),
            ("net", Spend(900.0)),
            ("tax", TaxOn(2)),
            ("total", Sum(2, 3)),
            ("country", Code(COUNTRIES)),
        ],
        faults: &[(157, 1, Resend), (349, FOREVER, Net("total", 1.0 / 1.2, 0.0))],
    },
    DemoFeed {
        name: "refunds",
        vendor: "payco",
        rows: 60,
        holds: Holds::ItsDay,
        columns: &[
            ("refund_id", Counter("R")),
            ("refunded_at", Time),
            ("amount", Spend(120.0)),
            ("reason", Code(&[("cancelled", 60), ("duplicate", 25), ("goodwill", 15)])),
            ("method", Code(METHODS)),
        ],
        faults: &[],
    },
    DemoFeed {
        name: "hotel_nights",
        vendor: "stayco",
        rows: 260,
        holds: Holds::ItsDay,
        columns: &[
            ("booking_id", Counter("H")),
            ("booked_at", Time),
            ("guest_name", Person),
            ("room", Code(&[("single", 45), ("double", 40), ("suite", 15)])),
            ("rate", PriceOf(3, &[129.0, 169.0, 349.0])),
            ("nights", Number(1, 14)),
            ("channel", Code(CHANNELS)),
        ],
        faults: &[
            (112, 11, Blank("nights", "channel", "mobile")),
            (180, FOREVER, Add("board")),
            (263, FOREVER, Rename("rate", "nightly_rate")),
        ],
    },
    DemoFeed {
        name: "shuttle_rides",
        vendor: "stayco",
        rows: 200,
        holds: Holds::ItsDay,
        columns: &[
            ("ride_id", Counter("T")),
            ("left_at", Time),
            ("stop", Code(HALLS)),
            ("passengers", Number(1, 48)),
            ("minutes", Number(6, 55)),
        ],
        faults: &[(318, FOREVER, Add("vehicle"))],
    },
    DemoFeed {
        name: "surveys",
        vendor: "askco",
        rows: 180,
        holds: Holds::ItsDay,
        columns: &[
            ("response_id", Counter("Q")),
            ("answered_at", Time),
            ("email", Email),
            ("score", Number(0, 10)),
            ("track", Code(&[("data", 45), ("design", 30), ("security", 25)])),
        ],
        faults: &[(240, FOREVER, Add("language"))],
    },
    DemoFeed {
        name: "show_tickets",
        vendor: "badgeco",
        rows: 40,
        holds: Holds::ItsShowSoFar,
        columns: &[
            ("ticket_id", Counter("K")),
            ("sold_at", Time),
            ("pass", Code(&[("FULL", 55), ("DAY", 30), ("STUDENT", 15)])),
            ("tier", Stage(&[("EARLY", 1), ("STANDARD", 11), ("LATE", 24)])),
            ("price", PriceOfBoth(2, 3, &[&[595.0, 795.0, 995.0], &[295.0, 395.0, 495.0], &[95.0, 95.0, 145.0]])),
            ("country", Code(COUNTRIES)),
        ],
        faults: &[(196, FOREVER, Recode("pass", "STUDENT", "EDU"))],
    },
    DemoFeed {
        name: "webinar_views",
        vendor: "askco",
        rows: 60,
        holds: Holds::LastDays(14),
        columns: &[
            ("view_id", Counter("V")),
            ("started_at", Time),
            ("channel", Code(CHANNELS)),
            ("minutes", Number(1, 90)),
        ],
        faults: &[(283, FOREVER, Window(10))],
    },
    DemoFeed {
        name: "payouts",
        vendor: "payco",
        rows: 240,
        holds: Holds::ItsDay,
        columns: &[
            ("payout_id", Counter("Y")),
            ("batch", Batch("run_")),
            ("currency", Code(&[("GBP", 50), ("EUR", 38), ("JPY", 12)])),
            ("product", Code(&[("ticket", 55), ("workshop", 25), ("dinner", 20)])),
            (
                "amount",
                PriceOfBoth(2, 3, &[&[495.0, 149.0, 85.0], &[590.0, 179.0, 99.0], &[94_000.0, 28_300.0, 16_200.0]]),
            ),
        ],
        faults: &[(140, 12, Cents("amount", "currency", "JPY"))],
    },
];
