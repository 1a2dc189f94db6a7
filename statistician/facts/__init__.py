"""What an analysis found, as plain frozen data."""
