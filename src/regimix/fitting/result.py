Fit = FitWarning = load = None
