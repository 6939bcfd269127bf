from flowc_runtime import MCPTaskAgent


class Fitter(MCPTaskAgent):
    pass
