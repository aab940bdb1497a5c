"""Tables and text of a set job."""
