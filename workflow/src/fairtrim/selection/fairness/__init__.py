"""Bounds on the gaps of a pruned forest: the problem, the search for trees and the verdict."""
