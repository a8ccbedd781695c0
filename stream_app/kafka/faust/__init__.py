"""Every adaptation of Faust's internals, each with the fault that it repairs."""
