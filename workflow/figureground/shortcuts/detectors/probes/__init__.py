"""The detectors of contexts. The strongest of them guides the methods that need a `probe`.

So a change here can move the results of training, and one elsewhere among the detectors cannot.
"""
