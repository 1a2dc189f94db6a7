"""Known drivers, such as holidays and regressors, as columns whose coefficients are standard normal."""
