"""The parts of a refit of the leaves.

A constant that is marked *flat* was halved and doubled, one at a time, with 10 of 40 trees and a
parity bound of 0.02, on Adult, ACS Income and Adult in categories, at depth 8 and at any depth.
The mean accuracy on new rows moved by less than 0.001. So a round value serves.
"""
