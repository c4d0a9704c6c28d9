//! Doors that are killed, starved of disk or memory, or told the wrong time.

mod clock;
mod disk;
mod doors;
mod kills;
mod limits;
mod shapes;
