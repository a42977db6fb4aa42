"""PMML 4.4, for scoring engines on a JVM."""
