"""Parsing photographs into open-vocabulary scenes, with pretrained models and a small calibration network.

The *detector* (OWL-ViT) finds boxes and scores them against words. The *examiner* (BLIP) answers short
questions, called *probes*, about the picture or a region. The network turns both into probabilities.
"""
