mod lists;
mod mock;
mod programs;
mod scoring;
