mod endpoint;
mod ranking;
