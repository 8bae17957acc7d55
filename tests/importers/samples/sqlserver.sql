USE [shop]
GO
/****** Object:  Table [dbo].[customer] ******/
SET ANSI_NULLS ON
GO
CREATE TYPE [dbo].[price] FROM [decimal](8, 2) NOT NULL
GO
CREATE TABLE [dbo].[customer](
	[id] [int] IDENTITY(1,1) NOT FOR REPLICATION NOT NULL,
	[email] [nvarchar](80) NOT NULL,
	[note] [nvarchar](max) SPARSE NULL,
 CONSTRAINT [PK_customer] PRIMARY KEY CLUSTERED
(
	[id] ASC
)WITH (PAD_INDEX = OFF, STATISTICS_NORECOMPUTE = OFF, OPTIMIZE_FOR_SEQUENTIAL_KEY = OFF) ON [PRIMARY],
 CONSTRAINT [customer_email] UNIQUE NONCLUSTERED ([email] ASC) WITH (PAD_INDEX = OFF) ON [PRIMARY]
) ON [PRIMARY] TEXTIMAGE_ON [PRIMARY]
GO
IF NOT EXISTS (SELECT * FROM sys.objects WHERE name = N'order')
BEGIN
CREATE TABLE [dbo].[order](
	[id] [int] NOT NULL PRIMARY KEY NONCLUSTERED,
	[customer_id] [int] NOT NULL,
	[status] [varchar](10) NOT NULL,
	[placed] [datetime2](3) NOT NULL
)
END
GO
CREATE TABLE dbo.product (id int CONSTRAINT PK_product PRIMARY KEY, price [dbo].[price])
CREATE TABLE dbo.line (order_id int NOT NULL, product_id int NOT NULL FOREIGN KEY REFERENCES product (id))
go
SET IDENTITY_INSERT [dbo].[customer] ON
INSERT [dbo].[customer] ([id], [email], [note]) VALUES (1, N'ann@secret.example', NULL)
INSERT [dbo].[customer] ([id], [email], [note]) VALUES (2, N'bob@secret.example', N'secret; it''s (open')
INSERT [dbo].[customer] ([id], [email], [note]) VALUES (3, N'cyd@secret.example', NULL)
INSERT [dbo].[customer] ([id], [email], [note]) VALUES (4, N'dee@secret.example', NULL)
SET IDENTITY_INSERT [dbo].[customer] OFF
GO
INSERT [dbo].[order] VALUES (1, 1, N'new', CAST(N'2026-01-05T10:00:00.000' AS DateTime2))
INSERT [dbo].[order] VALUES (2, 1, N'paid', CAST(N'2026-01-06T10:00:00.000' AS DateTime2))
INSERT [dbo].[order] VALUES (3, 1, N'paid', CAST(N'2026-01-07T10:00:00.000' AS DateTime2))
INSERT [dbo].[order] VALUES (4, 2, N'paid', CAST(N'2026-01-08T10:00:00.000' AS DateTime2))
INSERT [dbo].[order] VALUES (5, 3, N'paid', CAST(N'2026-01-09T10:00:00.000' AS DateTime2))
INSERT product VALUES (1, CAST(9.50 AS Decimal(8, 2))), (2, CAST(19.00 AS Decimal(8, 2))), (3, 5.25)
INSERT INTO line VALUES (1, 1), (1, 2), (2, 1), (3, 1), (4, 1), (5, 1)
GO
CREATE NONCLUSTERED INDEX [order_placed] ON [dbo].[order]
(
	[placed] DESC
)WITH (ONLINE = OFF) ON [PRIMARY]
GO
ALTER TABLE [dbo].[order] ADD  CONSTRAINT [DF_status]  DEFAULT ('new') FOR [status]
GO
ALTER TABLE [dbo].[order]  WITH CHECK ADD  CONSTRAINT [order_customer] FOREIGN KEY([customer_id])
REFERENCES [dbo].[customer] ([id])
GO
ALTER TABLE [dbo].[order] CHECK CONSTRAINT [order_customer]
GO
ALTER TABLE [dbo].[order]  WITH CHECK ADD  CONSTRAINT [CK_status] CHECK  (([status]=N'new' OR [status]=N'paid'))
GO
ALTER TABLE line ADD
    CONSTRAINT PK_line PRIMARY KEY (order_id, product_id),
    CONSTRAINT line_order FOREIGN KEY (order_id) REFERENCES [order] (id) ON DELETE CASCADE
GO
CREATE TRIGGER touched ON [order] AFTER UPDATE AS
SET NOCOUNT ON;
INSERT product VALUES (9, 1.00);
CREATE TABLE never (id int);
GO
CREATE VIEW paid AS
SELECT id FROM [order] WHERE status = 'paid'
GO
EXEC sys.sp_addextendedproperty @name=N'MS_Description', @value=N'Who buys'
GO
