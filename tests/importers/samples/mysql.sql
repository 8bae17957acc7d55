-- MySQL dump 10.13  Distrib 8.0.36, for Linux (x86_64)
/*!40101 SET @OLD_CHARACTER_SET_CLIENT=@@CHARACTER_SET_CLIENT */;
/*!40014 SET FOREIGN_KEY_CHECKS=0 */;
# It's the shop.

DROP TABLE IF EXISTS `customer`;
CREATE TABLE `customer` (
  `id` int(11) NOT NULL AUTO_INCREMENT,
  `email` varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL COMMENT 'the user\'s; login',
  `note` text,
  PRIMARY KEY (`id`),
  UNIQUE KEY `customer_email` (`email`(40)) USING BTREE
) ENGINE=InnoDB AUTO_INCREMENT=5 DEFAULT CHARSET=utf8mb4;

LOCK TABLES `customer` WRITE;
/*!40000 ALTER TABLE `customer` DISABLE KEYS */;
INSERT INTO `customer` VALUES (1,'ann@secret.example',NULL),(2,'bob@secret.example','secret; it\'s (open'),(3,'cyd@secret.example',NULL),(4,'dee@secret.example',NULL);
/*!40000 ALTER TABLE `customer` ENABLE KEYS */;
UNLOCK TABLES;

CREATE TABLE `line` (
  `order_id` int NOT NULL,
  `product_id` int NOT NULL,
  PRIMARY KEY (`order_id`,`product_id`),
  KEY `line_product` (`product_id`),
  CONSTRAINT `line_order` FOREIGN KEY (`order_id`) REFERENCES `order` (`id`) ON DELETE CASCADE,
  CONSTRAINT `line_product` FOREIGN KEY (`product_id`) REFERENCES `product` (`id`)
) ENGINE=InnoDB;
INSERT INTO `line` VALUES (1,1),(1,2),(2,1),(3,1),(4,1),(5,1);

CREATE TABLE `order` (
  `id` int NOT NULL,
  `customer_id` int NOT NULL,
  `status` enum('new','paid') NOT NULL DEFAULT 'new',
  `placed` datetime(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3),
  PRIMARY KEY (`id`)
) ENGINE=InnoDB
/*!50100 TABLESPACE `innodb_system` */;
INSERT INTO `order` (`id`, `customer_id`, `status`, `placed`) VALUES
(1, 1, 'new', '2026-01-05 10:00:00'),
(2, 1, 'paid', '2026-01-06 10:00:00'),
(3, 1, 'paid', '2026-01-07 10:00:00'),
(4, 2, 'paid', '2026-01-08 10:00:00'),
(5, 3, 'paid', '2026-01-09 10:00:00');

DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER=`root`@`localhost`*/ /*!50003 TRIGGER `touched` BEFORE UPDATE ON `order` FOR EACH ROW BEGIN
  IF NEW.status = 'paid' THEN
    INSERT INTO `product` VALUES (9, 1.00);
  END IF;
END */;;
DELIMITER ;

CREATE TABLE `product` (
  `id` int NOT NULL PRIMARY KEY,
  `price` decimal(8,2) unsigned zerofill NOT NULL
);
REPLACE INTO `product` VALUES (1,9.50),(2,19.00),(3,5.25);

/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 DEFINER=`root`@`localhost` SQL SECURITY DEFINER */
/*!50001 VIEW `paid` AS select `id` from `order` where (`status` = 'paid') */;

ALTER TABLE `order`
  ADD KEY `order_placed` (`placed` DESC),
  MODIFY `id` int NOT NULL AUTO_INCREMENT, AUTO_INCREMENT=6;
ALTER TABLE `order`
  ADD CONSTRAINT `order_customer` FOREIGN KEY (`customer_id`) REFERENCES `customer` (`id`);
