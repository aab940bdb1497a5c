"""Tables of a route job."""
