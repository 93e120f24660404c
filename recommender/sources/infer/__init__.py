"""Decides how each table is read, or asks. The modules beside this package then read it, and decide nothing."""
