def today():
    import acme_rates

    return acme_rates.today()
