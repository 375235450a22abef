pub fn check_store() {}
