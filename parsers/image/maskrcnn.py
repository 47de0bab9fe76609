"""The paper's first stage: torchvision's Mask R-CNN on a ResNet-50 FPN, with a class for each size."""

import numpy as np
from PIL import Image
from torch import nn

from parsers.image.heatmap import MAX_PROPOSALS, SHRINK, Proposals
from parsers.image.layers import as_input
from programs.errors import require_extra


class MaskRCNNFinder(nn.Module):
    """A first stage that proposes objects with Mask R-CNN."""

    def __init__(self, sizes: int, image_size: tuple[int, int]) -> None:
        super().__init__()
        with require_extra("maskrcnn", "the paper's parser"):
            from torchvision.models.detection import maskrcnn_resnet50_fpn
            from torchvision.models.detection.anchor_utils import AnchorGenerator
        # The defaults suit photographs of 800 pixels and up to 100 objects.
        self.network = maskrcnn_resnet50_fpn(
            weights_backbone=None,
            num_classes=1 + sizes,
            min_size=min(image_size) // SHRINK,
            max_size=max(image_size) // SHRINK,
            rpn_anchor_generator=AnchorGenerator(
                ((16,), (28,), (48,), (80,), (128,)), ((0.5, 1.0, 2.0),) * 5
            ),
            rpn_post_nms_top_n_train=500,
            rpn_post_nms_top_n_test=200,
            box_batch_size_per_image=32,
            box_detections_per_img=MAX_PROPOSALS,
        )

    def propose(self, images: list[Image.Image]) -> list[Proposals]:
        """Propose each box's centre. The second stage corrects it for objects that are partly hidden."""
        pixels = as_input(np.stack([np.asarray(image) for image in images]), next(self.parameters()).device)
        return [
            Proposals(
                found["boxes"].view(-1, 2, 2).mean(1).cpu().numpy(),
                found["labels"].cpu().numpy() - 1,
                found["scores"].cpu().numpy(),
            )
            for found in self.network(list(pixels))
        ]
