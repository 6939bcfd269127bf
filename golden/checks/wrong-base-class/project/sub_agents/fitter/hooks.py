from flowc_runtime import MCPOpenAgent


class Fitter(MCPOpenAgent):
    pass
