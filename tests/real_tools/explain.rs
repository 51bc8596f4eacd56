//! `explain` on plans that the real tools make.
