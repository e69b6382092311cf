"""One module for each wire format. Each of them satisfies `common.Dialect`."""
