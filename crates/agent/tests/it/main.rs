mod organisation;
mod reload;
mod support;
