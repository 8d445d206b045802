mod endpoint;
mod headings;
mod ranking;
