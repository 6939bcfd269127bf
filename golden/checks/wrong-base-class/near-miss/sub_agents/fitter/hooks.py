from company.agents import Audited


class Fitter(Audited):
    pass
